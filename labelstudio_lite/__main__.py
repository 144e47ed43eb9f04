import sys

from labelstudio_lite.cli import main

sys.exit(main())
