# Each rank names its GPU, and fails the job if it has none. Your MPI program goes in this script's place.
set -e
gpu=$(nvidia-smi --id="$OMPI_COMM_WORLD_LOCAL_RANK" --query-gpu=name,uuid --format=csv,noheader)
echo "rank $OMPI_COMM_WORLD_RANK of $OMPI_COMM_WORLD_SIZE on $(hostname): $gpu"
