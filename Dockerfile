# Targets: cpu (the default), gpu and train. See docs/deployment.md.
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS base
RUN python3 -m venv /opt/oodgate \
 && useradd --uid 10001 --user-group --create-home oodgate \
 && install --directory --owner oodgate --group oodgate /models /var/lib/oodgate
ENV PATH=/opt/oodgate/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    OODGATE_BUNDLE=/models \
    OODGATE_HOST=0.0.0.0
ENTRYPOINT ["oodgate"]

FROM base AS train
# cpu or gpu: the ONNX Runtime that embeds the images.
ARG RUNTIME=cpu
RUN --mount=type=bind,target=/src pip install --no-cache-dir "/src[${RUNTIME},train]"
# So that `--user` may name any id: PyTorch wants a user name, and downloads a writable home.
ENV USER=oodgate HOME=/tmp
USER 10001:10001
CMD ["--help"]

FROM base AS gpu
# 13 needs NVIDIA driver 580 or later. The wheels bring CUDA and cuDNN.
ARG CUDA=13
RUN --mount=type=bind,target=/src \
    case "${CUDA}" in 13) version='>=1.27' ;; 12) version='==1.26.*' ;; \
      *) echo "CUDA must be 13 or 12." >&2; exit 1 ;; esac \
 && pip install --no-cache-dir "/src[gpu]" "onnxruntime-gpu${version}"
# GKE mounts the driver there, and does not tell the linker.
ENV OODGATE_DEVICE=cuda LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001
EXPOSE 8000
CMD ["serve"]

FROM base AS cpu
RUN --mount=type=bind,target=/src pip install --no-cache-dir "/src[cpu]"
USER 10001:10001
EXPOSE 8000
CMD ["serve"]
