# Every setting is described in docs/configuration.md. After a change:
#   sudo systemctl stop tapstone; sudo tapstone check /etc/tapstone/station.yaml; sudo systemctl start tapstone
station: gate-1
broker:
  host: 127.0.0.1
  # username: gate-1
  # password_file: secrets/password
  # tls: {ca_file: ca.crt}
state_dir: /var/lib/tapstone
# model: model.json
hammer_channel: 0
hardware:
  backend: alsa
  device: hw:CARD=sndrpihifiberry
  trigger: {kind: level, channel: 0, level: 0.05}
# ids:
#   scanner: {kind: keyboard, device: /dev/input/by-id/usb-SCANNER-event-kbd}
# lamps: {ready: 9, hit_taken: 10, hit_again: 11, pass: 16, reject: 12, review: 13, fault: 23, heartbeat: 25}
