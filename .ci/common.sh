# What every check starts with: a scratch folder, a clean environment, and uv, which installs faster than pip.
# As uv keeps its downloads from run to run, so WHIRL keeps its kernels, by their source and Numba's version.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Bytecode is kept, or each of the tests' many processes would compile the package again.
unset PYTHONPATH VIRTUAL_ENV PYTHONDONTWRITEBYTECODE
export PIP_DISABLE_PIP_VERSION_CHECK=1
# Idle threads of BLAS and OpenMP would spin, on cores that other checks need.
export OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive

if ! command -v uv >/dev/null; then
    python3 -m pip install -q --root-user-action ignore --target "$scratch/uv" uv
    PATH="$scratch/uv/bin:$PATH"
fi
