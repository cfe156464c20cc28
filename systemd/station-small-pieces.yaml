# A station for hand-sized pieces: a Pi 5 with a HiFiBerry DAC8x and ADC8x, which take GPIO 5 and 18 to 27.
# Copy it to /etc/tapstone/station.yaml. Every setting is described in docs/installer/configuration.md.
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
  inputs: [0, 1, 2, 3, 4, 5, 6, 7]  # the hammer, then each sensor; leave out the spare ones
  trigger: {kind: level, channel: 0, level: 0.05}
# ids:
#   scanner: {kind: keyboard, device: /dev/input/by-id/usb-SCANNER-event-kbd}
# lamps: {ready: 9, hit_taken: 10, hit_again: 11, pass: 16, reject: 12, review: 13, fault: 6, heartbeat: 17}
