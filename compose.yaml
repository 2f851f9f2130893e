# Two hubs that share one fleet through NATS, and a worker that runs the agents. See docs/containers.md.
name: aye

x-aye: &aye
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-hub: &hub
  <<: *aye
  depends_on: [nats]
  networks: [bus, work]
  environment:
    AYE_NATS: nats://aye:${NATS_PASSWORD:?set it to letters and digits}@nats:4222
    AYE_PASSWORD: ${AYE_PASSWORD:?set the password of the dashboard}
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://localhost:8787/healthz"]
    interval: 5s
    start_period: 1m

services:
  nats:
    image: nats:2
    command: [--jetstream, --store_dir=/data, --user=aye, "--pass=${NATS_PASSWORD:?}"]
    restart: unless-stopped
    # Whoever can write to NATS controls the fleet, so the worker has no way to it.
    networks: [bus]
    volumes: ["nats:/data"]

  hub-a:
    <<: *hub
    command: [serve, --host, --no-tls, --no-launch, --name=hub-a, "--url=http://hub-a:8787"]
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["hub-a:/home/aye"]

  hub-b:
    <<: *hub
    command: [serve, --host, --no-tls, --no-launch, --name=hub-b, "--url=http://hub-b:8787"]
    ports: ["127.0.0.1:8788:8787"]
    volumes: ["hub-b:/home/aye"]

  # Once: the worker gets a token that can do nothing but report its own agents.
  invite:
    <<: *aye
    restart: "no"
    network_mode: none
    depends_on: { hub-a: { condition: service_healthy } }
    working_dir: /invitation
    entrypoint: [sh, -c, "test -s link || ay serve invite worker >link"]
    volumes: ["hub-a:/home/aye", "invitation:/invitation"]

  worker:
    <<: *aye
    depends_on: { invite: { condition: service_completed_successfully } }
    networks: [work]
    stop_grace_period: 20s
    entrypoint: [tini, --, /opt/aye/worker.sh, /invitation/link, "http://hub-b:8787/#private=1"]
    environment: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, OPENAI_API_KEY, GEMINI_API_KEY]
    volumes: ["worker:/home/aye", "invitation:/invitation:ro", "${WORKSPACE:-workspace}:/workspace"]

networks:
  bus: { internal: true }
  work:

volumes:
  nats:
  hub-a:
  hub-b:
  invitation:
  worker:
  workspace:
