# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  oodgate:
    image: oodgate-gpu
    pull_policy: build
    build:
      target: gpu
      args:
        CUDA: ${CUDA:-13}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
