# docker compose -f service/compose.yaml up -d: a broker on this machine's port 1883, and the daemon.
name: streamclust

services:
  mosquitto:
    image: eclipse-mosquitto:2
    # The same settings as outside a container, but on the container's own interface and volume.
    command:
      - sh
      - -c
      - >-
        sed -e 's|^listener 1883 127.0.0.1|listener 1883|' -e 's|/var/lib/mosquitto/|/mosquitto/data/|'
        /streamclust.conf > /tmp/mosquitto.conf && exec mosquitto -c /tmp/mosquitto.conf
    ports:
      - 127.0.0.1:1883:1883
    volumes:
      - ./mosquitto.conf:/streamclust.conf:ro
      - broker:/mosquitto/data
    restart: unless-stopped

  streamclust:
    build:
      context: ..
      dockerfile: service/Dockerfile
    environment:
      STREAMCLUST_BROKER: mqtt://mosquitto:1883
      STREAMCLUST_LOG_FORMAT: json
      # For recorders that write local time: TZ as you set it, or else this machine's zone.
      TZ: ${TZ:-:/etc/host-localtime}
      # STREAMCLUST_TRUNK_RECORDER: trunk_recorder
      # The dashboard, /healthz and /metrics stay inside the container unless these lines are used:
      # STREAMCLUST_HTTP: 0.0.0.0:8080
      # STREAMCLUST_HTTP_TOKEN: ${STREAMCLUST_HTTP_TOKEN:?choose a token}
    # ports:
    #   - 127.0.0.1:8080:8080
    volumes:
      - state:/state
      - /etc/localtime:/etc/host-localtime:ro
    depends_on:
      - mosquitto
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  broker:
  state:
