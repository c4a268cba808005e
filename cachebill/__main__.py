from cachebill.cli import main

raise SystemExit(main())
