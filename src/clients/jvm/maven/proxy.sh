# Maven takes a proxy from its settings alone, and no variable for its port. So this builds a
# global folder like that of $base, whose settings have the proxy first.
if [ -n "$proxy" ]; then
  proxies=
  for scheme in https http; do
    proxies="$proxies<proxy><id>sandbox-$scheme</id><protocol>$scheme</protocol><host>$host</host><port>$port</port>"
    # shellcheck disable=SC2016 # Maven fills these in.
    [ -z "$login" ] || proxies=$proxies'<username>${https.proxyUser}</username><password>${https.proxyPassword}</password>'
    proxies="$proxies<nonProxyHosts>$direct</nonProxyHosts></proxy>"
  done
  conf=$scratch/maven-$(echo "$base $proxies" | cksum | tr ' ' -)
  if [ ! -s "$conf/settings.xml" ] || [ "$base" -nt "$conf/settings.xml" ]; then
    find "$scratch" -name 'maven-*' -prune -mtime +30 -exec rm -rf {} +
    point "$conf/logging" "${base%/*}/logging"
    point "$conf/toolchains.xml" "${base%/*}/toolchains.xml"
    point "$conf/maven-system.properties" "$properties"
    mkdir -p "$conf/logging" && awk -v proxies="$proxies" '
      { text = text $0 "\n" }
      END {
        while ((start = index(text, "<!--")) && (size = index(substr(text, start), "-->")))
          text = substr(text, 1, start - 1) substr(text, start + size + 2)
        sub(/<proxies *\/>/, "", text)
        if (!sub(/<proxies>/, "&" proxies, text)) sub(/<\/settings>/, "<proxies>" proxies "</proxies>&", text)
        printf "%s", text
      }' "$base" >"$conf/$$" && mv -f "$conf/$$" "$conf/settings.xml"
  fi
  [ ! -s "$conf/settings.xml" ] || add MAVEN_OPTS "-Dmaven.conf=$conf"
fi
