# kikime on one host: see docs/compose.md. Kafka and Redis ask for no password, so ports stay on loopback.

x-settings: &settings
  KIKIME_KAFKA: kafka:19092
  KIKIME_REDIS: redis://redis:6379
  KIKIME_HOST: 0.0.0.0
  # These come from the shell or .env, if they are set there.
  KIKIME_PREFIX:
  KIKIME_TIMEZONE:
  KIKIME_SALT:
  KIKIME_CLICK_WINDOW:
  KIKIME_CONVERSION_WINDOW:
  KIKIME_GRACE:
  KIKIME_TRAIN_INTERVAL:
  KIKIME_ENCODER:

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-kikime: &kikime
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  volumes:
    - cache:/home/kikime/.cache
  depends_on:
    kafka:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, os, sys
        connection = http.client.HTTPConnection("127.0.0.1", int(os.environ["KIKIME_PORT"]), timeout=4)
        connection.request("GET", "/health/ready")
        reply = connection.getresponse()
        print(reply.read())
        sys.exit(reply.status != 200)
    interval: 10s
    timeout: 5s
    retries: 3
    # The first start downloads the text encoder.
    start_period: 5m

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    stop_grace_period: 60s
    environment:
      CLUSTER_ID: a2lraW1lLWNvbXBvc2UtMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092,CONTROLLER://kafka:19093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by an early producer would have one partition and no compaction.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s
      retries: 5
      start_period: 60s

  redis:
    <<: *service
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --save, ""]
    stop_grace_period: 60s
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 5
      # Redis answers LOADING until it has read its file.
      start_period: 5m

  worker:
    <<: *kikime
    command: [kikime, worker]
    environment:
      <<: *settings
      KIKIME_PORT: 6066
    ports:
      # Any free port of the host, so that the service scales.
      - 127.0.0.1::6066

  trainer:
    <<: *kikime
    command: [kikime, trainer]
    environment:
      <<: *settings
      KIKIME_PORT: 6067
    ports:
      - 127.0.0.1::6067

  serve:
    <<: *kikime
    # Inside its container it listens beyond loopback, so it needs a token. One is made once if none is given.
    command:
      - sh
      - -ec
      - |
        test -s private/token || python -c 'import secrets; print(secrets.token_urlsafe())' > private/token
        export KIKIME_TOKEN="$${KIKIME_TOKEN:-$$(cat private/token)}"
        exec kikime serve
    environment:
      <<: *settings
      KIKIME_PORT: 8080
      KIKIME_TOKEN:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - cache:/home/kikime/.cache
      - token:/home/kikime/private

volumes:
  kafka:
  redis:
  cache:
  token:
