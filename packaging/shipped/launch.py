"""Starts the installed program, and keeps other software's settings from it and from its worker."""

import os
import sys
from pathlib import Path

# Another Python, Qt or GIS on the same computer often sets these.
FOREIGN = (
    "PYTHONHOME",
    "PYTHONPATH",
    "QT_PLUGIN_PATH",
    "QT_QPA_PLATFORM_PLUGIN_PATH",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "PROJ_DATA",
    "PROJ_LIB",
)
# The system's come first, because they hold a company's own certificates.
CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    f"{sys.prefix}/ssl/cacert.pem",
)


def main() -> int:
    for name in FOREIGN:
        os.environ.pop(name, None)
    if "LABELSTUDIO_LITE_PYTHON" not in os.environ:
        os.environ["PYTHONNOUSERSITE"] = "1"
    if sys.platform == "linux":
        os.environ.setdefault("SSL_CERT_FILE", next(file for file in CERTIFICATES if Path(file).is_file()))
    from labelstudio_lite import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
