# Runs inside the sandbox, and prints the exports for its commands. A second run adds nothing.

# give NAME VALUE
give() {
  export "$1=$2"
  case $2 in *\'*) set -- "$1" "$(printf %s "$2" | sed "s/'/'\\\\''/g")" ;; esac
  printf "export %s='%s'\n" "$1" "$2"
}

# add NAME OPTIONS: appends to a list of options.
add() {
  eval "old=\${$1-}"
  case " $old " in *" $2 "*) ;; *) give "$1" "${old:+$old }$2" ;; esac
}

# is_plain TEXT: whether it can stand in a list of options that a script splits at blanks.
is_plain() {
  case $1 in *[[:space:]\*\?\[\"\'\\\$\`\;\&\|\(\)\<\>]*) return 1 ;; esac
}

# add_to_jvm NAME OPTION: as add. An option with a blank in it goes where the JVM itself reads quotes.
add_to_jvm() {
  if is_plain "$2"; then add "$1" "$2"; else add JDK_JAVA_OPTIONS "\"$2\""; fi
}

# choose_caches FOLDER...: sets $caches to the first that can be written, or to nothing.
choose_caches() {
  for caches; do
    [ -e "$caches/.gitignore" ] || (umask 077 && mkdir -p "$caches" && echo '*' >"$caches/.gitignore")
    # Under Landlock `test -w` says yes to a folder that cannot be written, so this opens a file.
    ! true 2>/dev/null >>"$caches/.writable" || return 0
  done
  caches=
}

# point LINK TARGET: leaves a folder in the link's place alone.
point() {
  [ -L "$1" ] || [ ! -d "$1" ] || return 0
  [ ! -e "$2" ] || [ "$1" -ef "$2" ] || { mkdir -p "${1%/*}" && ln -sfn "$2" "$1"; }
}

# mirror FROM TO PATTERN...: links to the matching entries, again whenever FROM has changed.
mirror() {
  from=$1 to=$2 stale=
  shift 2
  cd "$from" || return 0
  [ -e "$to/.linked" ] || stale=1
  for pattern; do
    pattern=./$pattern
    for parent in ${pattern%/*}; do [ ! "$parent" -nt "$to/.linked" ] || stale=1; done
  done
  [ -n "$stale" ] && mkdir -p "$to" && : >"$to/.linked" || return 0
  # A client could not download a package again through a link whose target has been deleted.
  find "$to" -type l -exec /bin/sh -c 'for link; do [ -e "$link" ] || rm -f "$link"; done' sh {} +
  for pattern; do
    pattern=./$pattern
    for parent in ${pattern%/*}; do
      case $pattern in
        */) [ -d "$parent" ] && mkdir -p "$to/$parent" && cp -Rsn "$from/$parent/." "$to/$parent" ;;
        *)
          set -- "$from/$parent"/${pattern##*/}
          [ -e "$1" ] && mkdir -p "$to/$parent" &&
            printf '%s\0' "$@" | xargs -0 /bin/sh -c 'ln -s "$@" "$0"' "$to/$parent/"
          ;;
      esac
    done
  done
}

# The sandbox's own proxy is on loopback. Any other is the user's, and is left alone.
proxy=${HTTPS_PROXY:-${https_proxy-}}
authority=${proxy#http://}
authority=${authority%%/*}
address=${authority##*@}
host=${address%:*} port=${address##*:}
case $host in localhost | 127.0.0.1) ;; *) proxy= ;; esac
case $port in '' | *[!0-9]*) proxy= ;; esac
