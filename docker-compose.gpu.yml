# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  worker:
    command: semidual worker --device cuda:0
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
