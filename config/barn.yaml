# One pen, with this machine's first microphone and camera. docs/configuration.md lists every key.
name: Barn
network: local  # `robots` shares alerts and status with the LAN; `open` shares everything

rooms:
  room1:
    feeding_times: []  # such as ["07:00-07:30"]; screaming then raises no alert
    pens:
      pen1:
        head_count: 0  # 0 is unknown; with a count, a poor view is noticed
        camera: camera
        pose: {x: 0.0, y: 0.0}

microphones:
  mic:
    room: room1
    source: first  # or part of a name from `pig-monitor doctor`, an rtsp:// URL, or topic:NAME

cameras:
  camera:
    source: /dev/video0  # or an rtsp:// URL, topic:NAME or gstreamer:PIPELINE
    fps: 1
