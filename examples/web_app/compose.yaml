# Try it with: sandboxctl run --compose compose.yaml --service app --policy policy.yaml -c './setup.sh && python3 -m unittest'
services:
  app:
    image: python:3.12-slim
    command: sleep infinity
    working_dir: /app
    volumes: [".:/app"]
    environment:
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:-example}
      PYTHONDONTWRITEBYTECODE: 1
    depends_on:
      db: {condition: service_healthy}
      cache: {condition: service_healthy}
  db:
    image: postgres:16
    environment:
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:-example}
    volumes: ["notes:/var/lib/postgresql/data"]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U postgres, interval: 1s, retries: 60}
  cache:
    image: redis:7
    healthcheck: {test: redis-cli ping, interval: 1s, retries: 60}
volumes:
  notes:
