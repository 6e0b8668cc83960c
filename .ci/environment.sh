# Sourced from the project's root by the scripts that run tools. Keeps every AWS client away from real AWS.
export AWS_EC2_METADATA_DISABLED=true SAM_CLI_TELEMETRY=0
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_DEFAULT_REGION=us-east-1
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
# Nothing listens on the discard port, so a client that is given no endpoint of its own fails.
export AWS_ENDPOINT_URL=http://127.0.0.1:9
unset AWS_PROFILE AWS_SESSION_TOKEN
# uv compiles nothing ahead, so with this set each call of SAM would compile all of it.
unset PYTHONDONTWRITEBYTECODE

# Installs a requirements file into .venv/NAME, and puts that first on the path.
use_python_tools() {
    local folder="$PWD/.venv/$1" uv="$PWD/.venv/uv"
    # pip itself would take minutes over the SAM CLI.
    [[ -x $uv/bin/uv ]] || { python3 -m venv "$uv" && "$uv/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15; }
    [[ -d $folder ]] || python3 -m venv --without-pip "$folder"
    "$uv/bin/uv" pip install --quiet --python "$folder" --requirement "$2"
    export PATH="$folder/bin:$PATH"
}
