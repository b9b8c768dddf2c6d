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

# point LINK TARGET: leaves a folder in the link's place alone.
point() {
  [ -L "$1" ] || [ ! -d "$1" ] || return 0
  [ ! -e "$2" ] || [ "$1" -ef "$2" ] || { mkdir -p "${1%/*}" && ln -sfn "$2" "$1"; }
}

# mirror FROM TO PATTERN...: links to the matching entries, again whenever FROM has new ones.
mirror() {
  from=$1 to=$2 stale=
  shift 2
  [ -e "$to/.linked" ] || stale=1
  for pattern; do [ ! "$from/${pattern%%\**}" -nt "$to/.linked" ] || stale=1; done
  [ -n "$stale" ] || return 0
  mkdir -p "$to" && : >"$to/.linked" && cd "$from" || return 0
  for pattern; do
    pattern=./$pattern
    for parent in ${pattern%/*}; do
      set -- "$from/$parent"/${pattern##*/}
      [ -e "$1" ] && mkdir -p "$to/$parent" &&
        printf '%s\0' "$@" | xargs -0 /bin/sh -c 'ln -s "$@" "$0"' "$to/$parent/"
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
