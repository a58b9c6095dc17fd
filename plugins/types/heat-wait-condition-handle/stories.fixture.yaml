keeps_signals: true
fresh: [token, curl_cli]
