# The JVM takes no PEM bundle, so this builds a trust store of what it trusts now and what is in $@.
# The store has no password, so the JVM checks no digest, and it takes each certificate as PEM.
keytool=${JAVA_HOME:+$JAVA_HOME/bin/}keytool password=changeit
set -f
for option in ${JAVA_TOOL_OPTIONS-} ${JDK_JAVA_OPTIONS-} ${MAVEN_OPTS-} ${GRADLE_OPTS-}; do
  case $option in -Djavax.net.ssl.trustStorePassword=?*) password=${option#*=} ;; esac
done
set +f
store=$scratch/trust-$({ echo "$keytool $users_store"; cat "$@"; } | cksum | tr ' ' -).jks
if [ ! -s "$store" ] && mkdir -p "$scratch"; then
  find "$scratch" -name 'trust-*' -mtime +30 -exec rm -f {} +
  trusted=$scratch/trusted-$(echo "$keytool $users_store" | cksum | tr ' ' -)
  if [ -z "$(find "$trusted" -mtime -1 -size +0)" ]; then
    list() { password=$password "$keytool" -list -rfc -storepass:env password "$@"; }
    if [ -n "$users_store" ]; then
      # A JKS store can be read without its password.
      list -keystore "$users_store" || "$keytool" -list -rfc -keystore "$users_store"
    else
      list -cacerts || list -keystore "${JAVA_HOME-}/jre/lib/security/cacerts"
    fi >"$trusted.$$"
    mv -f "$trusted.$$" "$trusted"
  fi
  # shellcheck disable=SC2059 # awk cannot print a NUL everywhere, so it prints a format that does.
  printf "$(cat "$trusted" "$@" | awk '
    function four(n) { return sprintf("\\000\\%03o\\%03o\\%03o", int(n / 65536), int(n / 256) % 256, n % 256) }
    { sub(/\r$/, "") }
    $0 == "-----BEGIN CERTIFICATE-----" { block = ""; size = 0; open = 1 }
    open && /^[A-Za-z0-9+\/= -]+$/ { block = block $0 "\\n"; size += length($0) + 1 }
    open && $0 == "-----END CERTIFICATE-----" && !seen[block]++ {
      entries[++count] = four(2) sprintf("\\000\\006c%05d", count) four(0) four(0) "\\000\\005X.509" four(size) block
    }
    /^-----END/ { open = 0 }
    END { printf "%s", "\\376\\355\\376\\355" four(2) four(count); for (i = 1; i <= count; i++) printf "%s", entries[i] }
  ')" >"$store.$$" && mv -f "$store.$$" "$store"
fi
[ ! -s "$store" ] ||
  jvm="$jvm -Djavax.net.ssl.trustStore=$store -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword="
