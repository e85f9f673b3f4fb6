# For trying binwake on one machine: the passwords are public, and no data is kept.
version: "3.9"

x-binwake: &binwake
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  restart: on-failure
  environment:
    MYSQL_PASSWORD: try-binwake
  volumes:
    - ./binwake.toml:/etc/binwake/binwake.toml:ro

services:
  mysql:
    image: mysql:8.4
    command: --binlog-row-metadata=FULL --gtid-mode=ON --enforce-gtid-consistency=ON
    environment:
      MYSQL_ROOT_PASSWORD: try-root
    volumes:
      - ./shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    ports: ["127.0.0.1:3306:3306"]

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  opensearch:
    image: opensearchproject/opensearch:2.19.1
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    ports: ["127.0.0.1:9200:9200"]

  # Both wait for the servers by themselves.
  run:
    <<: *binwake
    command: run
    ports: ["127.0.0.1:9464:9464"]

  deliver:
    <<: *binwake
    command: deliver
    ports: ["127.0.0.1:9465:9464"]
