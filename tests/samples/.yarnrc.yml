# SECRET
npmAuthToken: SECRET
npmScopes:
  berry:
    npmRegistryServer: "https://berry.acme.test"
    npmAuthToken: "${BERRY_TOKEN:-SECRET}"
  login:
    npmRegistryServer: "https://ada:SECRET@login.acme.test"
npmRegistries:
  //berry.acme.test:
    npmAuthIdent: "ada:SECRET"
httpsProxy: http://ada:SECRET@proxy.acme.test
enableScripts: false
