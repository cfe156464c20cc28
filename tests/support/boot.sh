# Boots systemd as process 1 over a throwaway overlay of this machine, with the units in ./units.
set -e
stage=$PWD/stage root=$PWD/stage/root
mount -t tmpfs tmpfs "$stage"
mkdir "$stage/upper" "$stage/work" "$root"
mount -t overlay overlay -o "lowerdir=/,upperdir=$stage/upper,workdir=$stage/work" "$root"
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
for folder in dev run; do mount -t tmpfs -o mode=755 tmpfs "$root/$folder"; done
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom "$root/dev/"
# PrivateDevices copies this node.
mknod "$root/dev/ptmx" c 5 2
cp -r units "$root/units"
cp -r files/. "$root/"
while read -r source target; do
    mkdir -p "$root$target"
    mount --bind -o ro "$source" "$root$target"
done <mounts
useradd --root "$root" --system tapstone || true
cd "$root"
mkdir old
pivot_root . old
umount -l /old
mount --make-rshared /
exec setpriv --bounding-set=-sys_time,-sys_module,-sys_boot env -i container=test \
    SYSTEMD_UNIT_PATH=/units SYSTEMD_GENERATOR_PATH=/nonexistent /lib/systemd/systemd --unit=test.target
