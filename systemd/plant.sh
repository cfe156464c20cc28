# The installer's steps for the plant: its services, its broker and the trainer's key.
plant_config=/etc/tapstone/plant.env
plant_units=(tapstone-collector tapstone-page tapstone-trainer)
broker_folder=/etc/mosquitto/tapstone
trainer_folder=/etc/tapstone/private/trainer

is_set() { grep -q "^$1=" $plant_config; }
set_variable() { printf '\n%s=%s\n' "$1" "$2" >>$plant_config; }
login_url() { echo "mqtts://$1@localhost?ca_file=$broker_folder/ca.crt&password_file=$2"; }
uses_own_broker() { grep -qF "=mqtts://collector@localhost?ca_file=$broker_folder/ca.crt" $plant_config; }

# Keeps Tapstone's own broker up to date, and offers one to a collector that has not been given another.
look_after_broker() {
    local unset=TAPSTONE_BROKER=mqtt://127.0.0.1:1883 password=/etc/tapstone/secrets/collector-password answer url
    if [[ -e $broker_folder/broker.json ]]; then
        if [[ ! -e /etc/mosquitto/conf.d/tapstone.conf ]]; then # the folder has come from a backup
            [[ -e /etc/mosquitto/mosquitto.conf ]] || require_debian_packages mosquitto
            to_start+=(mosquitto)
        fi
        $tapstone broker refresh
        return
    fi
    if ! grep -qxF $unset $plant_config; then
        [[ $broker != --broker ]] || fail "$plant_config already names a broker, so none was set up."
        return
    fi
    if [[ ! $broker && $role == all ]]; then broker=--broker; fi
    if [[ ! $broker && $role == plant && -t 0 ]]; then
        read -rp "Set up Mosquitto here, with TLS and passwords, as the plant's broker? [y/n] " answer || true
        if [[ $answer == [Yy]* ]]; then broker=--broker; fi
    fi
    if [[ $broker != --broker ]]; then
        note "No broker was set up. If the plant has none, run: sudo systemd/install plant --broker"
        return
    fi
    require_debian_packages mosquitto
    $tapstone broker init >/dev/null || fail "To keep a broker of your own, run this again with --no-broker."
    $tapstone broker add collector collector --password-file $password >/dev/null
    url=$(login_url collector $password)
    sed -i "s|^$unset\$|TAPSTONE_BROKER=${url//&/\\&}|" $plant_config
    systemctl enable --quiet mosquitto
    to_start+=(mosquitto "${plant_units[@]}")
    if [[ $role == plant ]]; then
        note "Installed, with a broker that the collector uses. Next: sudo tapstone broker add station gate-1"
    fi
}

# Gives a service a user of its own on Tapstone's broker.
connect() {
    local name=$1 broker_role=$2 password=$3 variable=TAPSTONE_${1^^}_BROKER
    if is_set "$variable"; then return; fi
    if uses_own_broker && $tapstone broker add "$broker_role" "$name" --password-file "$password" >/dev/null; then
        set_variable "$variable" "$(login_url "$name" "$password")"
    else
        note "The $name has no sign-in to the broker. See docs/installer/set-up-a-broker.md."
    fi
}

# Ledgers are only ever added, and `sign` reads them all, so release numbers go on rising.
adopt_key() {
    local public ledger
    require_debian_packages openssl
    public=$(openssl pkey -in "$given_key" -pubout -passin pass: 2>/dev/null) &&
        [[ $(openssl pkey -pubin -text -noout <<<"$public") == ED25519* ]] ||
        fail "$given_key is not a signing key. Use the .key file that \`tapstone model keygen\` wrote."
    for ledger in "${given_key%/*}"/*.revoked; do
        if [[ -e $ledger ]]; then install -m 600 "$ledger" "$trainer_folder/$(sha256sum <"$ledger" | cut -c-16).revoked"; fi
    done
    cmp -s "$given_key" $trainer_folder/trainer.key ||
        install -m 600 --backup=numbered "$given_key" $trainer_folder/trainer.key
    echo "$public" >$trainer_folder/trainer.pub
    note "The trainer signs with a copy of your key. From now on, sign only with $trainer_folder/trainer.key."
}

provide_key() {
    if [[ $given_key ]]; then
        adopt_key
    elif [[ ! -e $trainer_folder/trainer.key ]]; then
        $tapstone model keygen $trainer_folder/trainer >/dev/null
        if ! is_new $plant_config || { has_station && ! is_new $station_config; }; then
            note "The trainer has a new signing key. If you have signed models before, run this again with --key YOUR.key."
        fi
    fi
    install -m 644 $trainer_folder/trainer.pub /etc/tapstone/
}

install_plant() {
    groupadd --force --system tapstone-trainer
    install -d -m 700 ${trainer_folder%/*} $trainer_folder
    install_units plant.env "${plant_units[@]}"
    provide_key
    look_after_broker
    connect page page /etc/tapstone/secrets/page-broker-password
    connect trainer engineer $trainer_folder/broker-password
    chown -R tapstone: $trainer_folder
    if is_new $plant_config && ! uses_own_broker && [[ $role == plant ]]; then
        note "Installed. Edit $plant_config, then: sudo systemctl start ${plant_units[*]}"
    fi
}
