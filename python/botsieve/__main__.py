from botsieve.cli import main

raise SystemExit(main())
