# The installer's steps that join a station and a plant on one machine, so that nothing is left to edit.
station_config=/etc/tapstone/station.yaml
store=/var/lib/tapstone-collector

# Easy to type on a phone, with no characters that look alike.
new_password() {
    $python -c 'import secrets
print("-".join("".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4)) for _ in range(3)))'
}

join_station() {
    local options=() said
    if uses_own_broker; then options+=(--own-broker); else note "Check that $station_config names your broker."; fi
    said=$($python -I "$checkout/systemd/join_station.py" "${options[@]}")
    if [[ $said ]]; then note "$said"; fi
}

open_page() {
    local file=/etc/tapstone/secrets/page-password options host port=8080 name password
    if ! is_set TAPSTONE_PAGE_OPTIONS; then
        if [[ ! -s $file ]]; then
            password=$(new_password)
            (umask 077 && echo "$password" >$file)
        fi
        set_variable TAPSTONE_PAGE_OPTIONS \
            "--host 0.0.0.0 --port $port --password-file /run/credentials/tapstone-page.service/password"
    fi
    options=$(grep ^TAPSTONE_PAGE_OPTIONS= $plant_config | tail -1)
    if [[ $options =~ --port[\ =]([0-9]+) ]]; then port=${BASH_REMATCH[1]}; fi
    if [[ $options =~ --host[\ =]([0-9.]+) ]]; then host=${BASH_REMATCH[1]}; else host=127.0.0.1; fi
    if [[ $host == 0.0.0.0 ]]; then host="$(hostname).local $(hostname --all-ip-addresses)"; fi
    note "" "Open the page at:"
    for name in $host; do
        if [[ $name != *:* ]]; then note "    http://$name:$port"; fi
    done
    if [[ ${password:-} ]]; then note "When the browser asks, give any name and the page's password:  $password"; fi
}

# Makes the store if there is none. Prints a free name, unless somebody is already an engineer.
name_for_engineer() {
    runuser -u tapstone -- $python -I - $store <<'END'
import itertools, os, pathlib, sys
from edge.plant.people import read_people
from edge.plant.store.store import FILE_NAME, Store

os.umask(0o027)
if not ((store := pathlib.Path(sys.argv[1])) / FILE_NAME).exists():
    Store.for_writing(store).close()
roles = {name.casefold(): person.role for name, person in read_people(store).items()}
names = itertools.chain(["engineer"], map("engineer-{}".format, itertools.count(2)))
if "engineer" not in roles.values():
    print(next(name for name in names if name not in roles))
END
}

add_engineer() {
    local name password
    name=$(name_for_engineer)
    [[ $name ]] || return 0
    password=$(new_password)
    runuser -u tapstone -- $tapstone plant person add "$name" --role engineer --store $store <<<"$password" >/dev/null
    note "Then press Sign in, and give the name $name and its password:  $password" \
        "Write this down, since it is not shown again. Add everyone else under People."
}

make_one_box() {
    join_station
    open_page
    add_engineer
    to_start+=(tapstone "${plant_units[@]}")
    note "" "All records are on this one disk, so set up the nightly backup in docs/installer/back-up-and-upgrade.md."
}
