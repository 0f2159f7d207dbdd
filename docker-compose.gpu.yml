# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# Every worker sees all GPUs, and they take them in turn.
services:
  worker:
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
