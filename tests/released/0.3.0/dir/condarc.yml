# Written by registry-preflight as condarc.yml (rebuilt at each run)
channels: ["https://conda.acme.test/main"]
custom_channels:
  "team": "https://team.acme.test/"
channel_priority: "strict"
