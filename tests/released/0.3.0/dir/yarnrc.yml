# Written by registry-preflight as yarnrc.yml (rebuilt at each run)
npmScopes:
  "berry":
    npmRegistryServer: "https://berry.acme.test"
  "login":
    npmRegistryServer: "https://login.acme.test"
enableScripts: false
