# Put MONGODB_PASSWORD (letters and digits) and your tokens in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up -d
# For a local model, add `--profile ollama`, pull a model there, and set KITH_MODEL=ollama:NAME.
name: kith

services:
  kith:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      KITH_MONGODB_URL: mongodb://kith:${MONGODB_PASSWORD:?set it in deploy/.env}@mongodb/kith?replicaSet=kith&authSource=admin
      OLLAMA_BASE_URL: http://ollama:11434/v1
    ports:
      - 127.0.0.1:8765:8765
    volumes:
      - data:/data
      - cache:/cache
    depends_on:
      mongodb:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    restart: unless-stopped

  mongodb:
    image: mongo:8.0
    environment:
      # The image sets this to 0, with which mongod exits on Linux 6.19 and later.
      GLIBC_TUNABLES: glibc.pthread.rseq=1
      MONGO_INITDB_ROOT_USERNAME: kith
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?set it in deploy/.env}
    # A replica set with passwords needs a key file, even with one member. A logged query would hold what people said.
    entrypoint:
      - sh
      - -ec
      - |
        key=/data/configdb/keyfile
        [ -s $$key ] || head -c 96 /dev/urandom | base64 >$$key
        chown mongodb $$key && chmod 400 $$key
        exec docker-entrypoint.sh mongod --replSet kith --keyFile $$key --bind_ip_all --oplogSize 990 --slowOpSampleRate 0
    # Starts the replica set the first time, and is healthy once it takes writes.
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          mongosh --quiet --host mongodb -u kith -p "$$MONGO_INITDB_ROOT_PASSWORD" --eval
          'db.hello().setName || rs.initiate({_id: "kith", members: [{_id: 0, host: "mongodb:27017"}]});
          quit(db.hello().isWritablePrimary ? 0 : 1)'
      interval: 10s
      start_period: 60s
    volumes:
      - mongodb:/data/db
      - mongodb-key:/data/configdb
    restart: unless-stopped

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    environment:
      OLLAMA_CONTEXT_LENGTH: "16384"  # the default is too short for Kith's tools and a conversation
    volumes:
      - ollama:/root/.ollama
    restart: unless-stopped

volumes:
  data:
  cache:
  mongodb:
  mongodb-key:
  ollama:
