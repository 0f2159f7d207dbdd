FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source

RUN useradd --create-home semidual && install -d -o semidual /home/semidual/.cache
USER semidual
WORKDIR /home/semidual

EXPOSE 8000
CMD ["semidual", "serve", "--host", "0.0.0.0"]
