# SECRET
registries:
  "@config": https://config.acme.test/
  "@clogin": https://ada:SECRET@login.acme.test/
httpsProxy: http://ada:SECRET@proxy.acme.test
ignoreScripts: true
