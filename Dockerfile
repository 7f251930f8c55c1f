# The full image has a compiler for any dependency that ships no wheel.
FROM python:3.14-trixie AS build
WORKDIR /source
ENV VIRTUAL_ENV=/opt/kikime UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
COPY pyproject.toml requirements.lock ./
RUN pip install --no-cache-dir -c requirements.lock uv \
    && python -m venv --without-pip /opt/kikime \
    && uv pip install --torch-backend cpu -c requirements.lock -r pyproject.toml
COPY . .
# Apart from the dependencies, so that a change to the source rebuilds only a small layer.
RUN uv pip install --no-deps --prefix /package .

FROM python:3.14-slim-trixie
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --user-group --create-home kikime \
    && install -d -o kikime -g kikime -m 700 /home/kikime/.cache /home/kikime/private
COPY --from=build /opt/kikime /opt/kikime
COPY --from=build /package /opt/kikime
ENV PATH=/opt/kikime/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/kikime
CMD ["kikime", "--help"]
