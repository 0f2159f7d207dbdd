FROM python:3.14-slim

# The default torch has no CUDA, which saves about 5 GB. For a GPU, use https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

# Long runs are over twice as fast with a compiler.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

# The dependencies come first, so that an edit of the source does not install them again.
WORKDIR /source
COPY constraints.txt pyproject.toml ./
RUN pip install --no-cache-dir --constraint constraints.txt --no-deps --index-url $TORCH_INDEX torch
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt
RUN pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

RUN useradd --create-home semidual && install -d -o semidual /home/semidual/.cache
USER semidual
WORKDIR /home/semidual

EXPOSE 8000
CMD ["semidual", "serve", "--host", "0.0.0.0"]
