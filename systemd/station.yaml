# Every setting is described in docs/installer/configuration.md. After a change:
#   sudo systemctl stop tapstone; sudo tapstone check /etc/tapstone/station.yaml; sudo systemctl start tapstone
station: gate-1
broker: {host: 127.0.0.1}
# trusted_keys: [trainer.pub]
state_dir: /var/lib/tapstone
# model: model.json
# rig: roving-rig.yaml
hammer_channel: 0
hardware:
  backend: mcc172
  inputs: [0, 1, 2]  # the hammer, then each sensor in the rig's order
  sample_rate_hz: 25600
  trigger: {kind: level, channel: 0}  # its level follows the noise
  pre_trigger_ms: 10
  window_ms: 320  # a full-size block rings for about 0.3 s
  hold_off_ms: 400
# ids:
#   scanner: {kind: keyboard, device: /dev/input/by-id/usb-SCANNER-event-kbd}
# lamps: {ready: 18, hit_taken: 21, hit_again: 22, pass: 23, reject: 24, fault: 4, heartbeat: 25}
