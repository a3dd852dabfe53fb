FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/foldwise \
    && /opt/foldwise/bin/pip install --no-cache-dir --constraint requirements.lock '.[boosting,dask]'

FROM python:3.11-slim
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home foldwise \
    && install --directory --owner foldwise --group foldwise /data
COPY --from=build /opt/foldwise /opt/foldwise
# The kernels are compiled on the first start, for the processor at hand, and kept with the data.
ENV PATH=/opt/foldwise/bin:$PATH FOLDWISE_DATA_DIR=/data XDG_CACHE_HOME=/data/compiled
USER 10001
WORKDIR /home/foldwise
VOLUME /data
EXPOSE 8000
CMD ["foldwise", "serve", "--host", "0.0.0.0"]
