#!/usr/bin/env bats
# --gpus-per-rank, on made-up machines.
# shellcheck disable=SC2016,SC2154
load helpers

unset CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ZE_AFFINITY_MASK
SHOW=(sh -c 'echo $MINIRUN_RANK $(env | grep -E "^\w+(_DEVICES|_DEVICE_ORDER|_AFFINITY_MASK)=" | sort)')

gives() {
    equal "$(sort -n <<<"$output")" "$(printf '%s\n' "$@")"
}

# machine VENDOR: the daemons see two packages of two cores. The first has a server's VGA chip and the
# GPUs on buses 83 and 84, and the second has those on buses 03 and 04.
machine() {
    local package core bus sets
    {
        printf '%s\n' '<?xml version="1.0"?>' '<topology version="2.0">'
        sets='cpuset="0xf" complete_cpuset="0xf" nodeset="0x1" complete_nodeset="0x1"'
        echo "<object type=\"Machine\" $sets allowed_cpuset=\"0xf\" allowed_nodeset=\"0x1\">"
        echo "<object type=\"NUMANode\" os_index=\"0\" $sets/>"
        for package in 0 1; do
            echo "<object type=\"Package\" os_index=\"$package\" ${sets//0xf/$(printf '0x%x' $((3 << 2 * package)))}>"
            for core in $((2 * package)) $((2 * package + 1)); do
                echo "<object type=\"Core\" os_index=\"$core\" ${sets//0xf/0x$((1 << core))}>"
                echo "<object type=\"PU\" os_index=\"$core\" ${sets//0xf/0x$((1 << core))}/></object>"
            done
            ((package)) || echo '<object type="PCIDev" pci_busid="0000:80:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>'
            for bus in $((package ? 0 : 8)){3,4}; do
                echo "<object type=\"PCIDev\" pci_busid=\"0000:$bus:00.0\" pci_type=\"0302 [$1:0001] [0000:0000] 00\"/>"
            done
            echo '</object>'
        done
        echo '</object></topology>'
    } >machine.xml
    export MINIRUN_DAEMON_ENV=HWLOC_XMLFILE=$WORK/machine.xml
}

@test "a visible list is divided as it stands, on each node" {
    CUDA_VISIBLE_DEVICES=7,GPU-1a2b,4,5,6 launch 0 --gpus-per-rank 2 -H n1:2,n2 "${SHOW[@]}"
    gives "0 CUDA_VISIBLE_DEVICES=7,GPU-1a2b" "1 CUDA_VISIBLE_DEVICES=4,5" "2 CUDA_VISIBLE_DEVICES=7,GPU-1a2b"
    launch 0 -x ZE_AFFINITY_MASK=0.0,0.1 -gpus-per-proc 1 -H n1:2 "${SHOW[@]}"
    gives "0 ZE_AFFINITY_MASK=0.0" "1 ZE_AFFINITY_MASK=0.1"
    CUDA_VISIBLE_DEVICES=0,1 launch 0 --gpus-per-rank 1 -H n1:2 -n 1 "${SHOW[@]}" : -n 1 -env CUDA_VISIBLE_DEVICES 0,3 "${SHOW[@]}"
    gives "0 CUDA_VISIBLE_DEVICES=0" "1 CUDA_VISIBLE_DEVICES=3"
}

@test "of several lists, only the one that the node's runtime applies last is divided" {
    export ROCR_VISIBLE_DEVICES=2,3 HIP_VISIBLE_DEVICES=0,1 ZE_AFFINITY_MASK=0,1
    machine 1002
    launch 0 --gpus-per-rank 1 -H n1:2 "${SHOW[@]}"
    gives {"0 HIP_VISIBLE_DEVICES=0","1 HIP_VISIBLE_DEVICES=1"}" ROCR_VISIBLE_DEVICES=2,3 ZE_AFFINITY_MASK=0,1"
    machine 8086
    launch 0 --gpus-per-rank 1 -H n1 "${SHOW[@]}"
    gives "0 HIP_VISIBLE_DEVICES=0,1 ROCR_VISIBLE_DEVICES=2,3 ZE_AFFINITY_MASK=0"
}

@test "without a list, each vendor's variable divides what the node has" {
    machine 10de
    launch 0 --gpus-per-rank 2 -H n1:2 "${SHOW[@]}"
    gives "0 CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,1" "1 CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=2,3"
    machine 1002
    launch 0 --gpus-per-rank 3 -H n1 "${SHOW[@]}"
    gives "0 ROCR_VISIBLE_DEVICES=0,1,2"
    machine 8086
    launch 0 --gpus-per-rank 1 -H n1 "${SHOW[@]}"
    gives "0 ZE_AFFINITY_MASK=0 ZE_ENABLE_PCI_ID_DEVICE_ORDER=1"
}

@test "bound ranks get the nearest, while they last" {
    machine 1002
    launch 0 --gpus-per-rank 1 --map-by core --bind-to core -H n1:3 "${SHOW[@]}"
    gives "0 ROCR_VISIBLE_DEVICES=2" "1 ROCR_VISIBLE_DEVICES=3" "2 ROCR_VISIBLE_DEVICES=0"
    launch 0 --gpus-per-rank 2 --map-by core --bind-to core -H n1:2 "${SHOW[@]}"
    gives "0 ROCR_VISIBLE_DEVICES=2,3" "1 ROCR_VISIBLE_DEVICES=0,1"
}

@test "AMD's GPUs are numbered as their driver lists them" {
    machine 1002
    local node=0 bus
    for bus in 0 0x83 0x03 0x84 0x04; do
        mkdir -p "class/kfd/kfd/topology/nodes/$node"
        printf 'simd_count %d\nlocation_id %d\ndomain 0\n' $((bus ? 440 : 0)) $((bus << 8)) \
            >"class/kfd/kfd/topology/nodes/$node/properties"
        node=$((node + 1))
    done
    cover n1 /sys/class class
    launch 0 --gpus-per-rank 2 --map-by package --bind-to core -H n1:2 "${SHOW[@]}"
    gives "0 ROCR_VISIBLE_DEVICES=0,2" "1 ROCR_VISIBLE_DEVICES=1,3"
}

@test "too few on one node is an error that names it, and no rank starts anywhere" {
    CUDA_VISIBLE_DEVICES=0,1 launch 125 --gpus-per-rank 1 -H n1:2,n2:3 touch ran
    blames n2 too-few-gpus
    says "too few GPUs: 3 ranks need 1 each, and there are 2" "CUDA_VISIBLE_DEVICES=0,1" "-ppn 2"
    machine 10de
    for none in "" -1 NoDevFiles; do
        CUDA_VISIBLE_DEVICES=$none launch 125 --gpus-per-rank 1 -H n1 touch ran
        says "and there are 0"
    done
    machine 1a03
    launch 125 --gpus-per-rank 1 -H n1 touch ran
    says "no GPU of NVIDIA, AMD or Intel"
    [[ ! -e ran ]]
}

@test "--check fails a node that has too few for its ranks" {
    machine 10de
    launch 125 --check --gpus-per-rank 2 -H n1:2,n2:3 --good-hosts good
    blames n2 too-few-gpus
    equal "$(grep -v '^#' good)" "n1 slots=2"
    launch 0 --check --gpus-per-rank 2 -H n1:2,n2:3 -ppn 2
    launch 0 --check --gpus-per-rank 2 -H n1:2,n2:3 -n 3 true
    launch 125 --check --gpus-per-rank 2 -H n1 -x CUDA_VISIBLE_DEVICES=3 true
    says "1 rank needs 2, and there is 1"
}

@test "a batch job that was given no GPUs gets none" {
    machine 10de
    LSB_HOSTS="n1 n2" launch 125 --gpus-per-rank 1 true
    blames n1,n2 too-few-gpus
    says "the batch system has given the job none there"
}
