from cachebill.commands.cli import main

raise SystemExit(main())
