keeps_signals: true
