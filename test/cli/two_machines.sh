# Runs `saliency run "$@"` on a Ray cluster of two network namespaces, and kills the second
# machine in the middle of an input. Then it stops another run with SIGTERM.
# Start it in new network, mount and process namespaces: nothing can reach them,
# and all that it starts ends with it.
set -eu
mount -t tmpfs none /run
ip netns add far
ip link add near type veth peer name far netns far
ip address add 10.77.0.1/24 dev near
ip -n far address add 10.77.0.2/24 dev far
for link in lo near; do ip link set $link up; done
for link in lo far; do ip -n far link set $link up; done
ip route add default dev near
ip -n far route add default dev far

export HOME=/run RAY_TMPDIR=/run RAY_USAGE_STATS_ENABLED=0
ray="$PYTHON -m ray.scripts.scripts"
$ray get-auth-token --generate >/dev/null
start="$ray start --disable-usage-stats --num-cpus 1"
start="$start --object-store-memory 80000000"
run="$PYTHON -m saliency_ros.cli run --ray 10.77.0.1:6379"

$run "$@" 2>absent.log || true
$start --head --include-dashboard=false --node-ip-address 10.77.0.1 --port 6379
ip netns exec far $start --address 10.77.0.1:6379 --node-ip-address 10.77.0.2

HOME=/run/stranger $run "$@" 2>stranger.log || true

$run "$@" 2>first.log &
command=$!
until
    output=$(find $(printf '/proc/%s/fd ' $(ip netns pids far)) -lname '*/?.jsonl' -printf %l -quit)
    [ -s "$output" ]
do
    kill -0 $command
    sleep 0.05
done
kill -9 $(ip netns pids far) || true
cp "$output.meta.json" killed.log
wait $command
$run "$@" 2>second.log

$run demo --fps 1000 --set device=cpu -o stopped.jsonl 2>stopped.log &
until [ -s stopped.jsonl ]; do kill -0 $! && sleep 0.05 || exit 1; done
kill $!
wait $! || echo "status $?" >>stopped.log
