# Only the workdir is visible, as under omac's default profile.
workdir: { access: readwrite }
filesystem:
  read: [~/.gitconfig]
