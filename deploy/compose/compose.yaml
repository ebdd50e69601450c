# A standing service on one host, which also sends the load. docs/deploy.md has the steps.
name: loadline
services:
  serve:
    build:
      context: ../..
      dockerfile: deploy/Containerfile
    command:
      - serve
      - --data=/data
      - --http=:7448
      - --tls-cert=/tls/tls.crt
      - --tls-key=/tls/tls.key
      - --allow-target=${TARGETS:?set it in .env to all that runs may reach}
    environment:
      LOADLINE_TOKEN: ${LOADLINE_TOKEN:?set it in .env}
      LOADLINE_VIEW_TOKEN: ${LOADLINE_VIEW_TOKEN:-}
    user: ${OWNER:?set it in .env to the UID:GID that owns data and tls}
    ports: ["7448:7448"]
    volumes:
      - ./data:/data
      - ./tls:/tls:ro
    tmpfs: [/tmp]
    restart: unless-stopped
    stop_grace_period: 60s # to seal the runs under way
    # No CPU limit: a throttled agent sends late, which makes the trial INVALID.
    ulimits:
      nofile: 1048576 # one descriptor for each open stream
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
