# One image for CPU and GPU workers: torch's wheels bundle the CUDA libraries.
FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir /source \
    && rm -rf /source \
    && useradd --create-home lm4kg \
    && install -d -o lm4kg /home/lm4kg/.cache

USER lm4kg
WORKDIR /home/lm4kg
ENTRYPOINT ["lm4kg"]
CMD ["score", "--watch"]
