import sys

from gitops_check_plugin.main import main

sys.exit(main())
