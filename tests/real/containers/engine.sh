#!/bin/sh
# Sets up rootless podman for one test, and serves Docker's API on a socket of its own. It runs as
# root in new mount and pid namespaces, so all that it makes ends with it.
#
#   engine.sh FOLDER TOOLS IMAGES_PATH
set -eu
cd "$1"
tools=$2 images_path=$3

# The image is nearly empty: the engine mounts the programs into each container.
mkdir -p etc/containers image/etc image/usr image/root image/home/node image/opt/image/bin
mkdir -m 1777 image/tmp
for folder in bin sbin lib lib64; do ln -s usr/$folder image/$folder; done
printf 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n' >image/etc/passwd
printf 'root:x:0:\nnode:x:1000:\n' >image/etc/group
printf '#!/bin/sh\necho "a program of the image"\n' >image/opt/image/bin/own-program
chmod +x image/opt/image/bin/own-program
chown 1000:1000 image/home/node
tar -C image -cf image.tar .

printf 'root:x:0:0::/root:/bin/sh\ndev:x:1500:1500::%s:/bin/sh\n' "$HOME" >etc/passwd
printf 'root:x:0:\ndev:x:1500:\n' >etc/group
echo dev:200000:65536 | tee etc/subuid >etc/subgid
cp /etc/hosts "$tools/podman/etc/containers/policy.json" etc
mv etc/policy.json etc/containers
touch etc/resolv.conf
cat >etc/containers/containers.conf <<END
[containers]
volumes = ["/usr:/usr:ro", "$tools:$tools:ro", "/etc/hosts:/etc/hosts:ro"]
[network]
network_config_dir = "/run/dev/networks"
[engine]
runtime = "runc"
conmon_path = ["$tools/podman/bin/conmon"]
END
printf '[storage]\ndriver = "vfs"\ngraphroot = "/run/dev/images"\nrunroot = "/run/dev/containers"\n' >etc/containers/storage.conf

mount --bind etc /etc
for folder in /run /tmp /root /dev/shm; do mount -t tmpfs scratch $folder; done
mount --make-rshared /
install -d -m 700 -o 1500 -g 1500 /run/dev

# bwrap has turned setuid programs off, so newuidmap inherits its two capabilities. Only the first
# command needs it: the later ones join that user namespace.
as_dev='setpriv --reuid 1500 --regid 1500 --clear-groups'
$as_dev --inh-caps +setuid,+setgid --ambient-caps +setuid,+setgid \
  podman import --quiet --change "ENV PATH=/opt/image/bin:$images_path" --change 'ENV MAVEN_OPTS=-Dimage=own' \
  image.tar localhost/box >&2
$as_dev podman system service --time 0 "$DOCKER_HOST" &
until [ -S "${DOCKER_HOST#unix://}" ]; do
  kill -0 $!
  sleep 0.05
done
echo ready
wait
