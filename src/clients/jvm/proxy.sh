# The JVM takes a proxy from system properties alone.
if [ -n "$proxy" ]; then
  login=
  case $authority in *:*@*) login=${authority%@*} ;; esac
  case $login in *%*) login=$(printf %s "$login" | sed 's/%3[Dd]/=/g; s/%2[Bb]/+/g; s/%2[Ff]/\//g') ;; esac
  case $login in *[!A-Za-z0-9._:=+/-]*) login= ;; esac
  for scheme in http https; do
    jvm="$jvm -D$scheme.proxyHost=$host -D$scheme.proxyPort=$port"
    [ -z "$login" ] || jvm="$jvm -D$scheme.proxyUser=${login%%:*} -D$scheme.proxyPassword=${login#*:}"
  done
  jvm="$jvm -Djdk.http.auth.tunneling.disabledSchemes="
fi
