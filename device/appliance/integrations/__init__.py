"""Links to other systems: MQTT, Home Assistant and systemd."""
