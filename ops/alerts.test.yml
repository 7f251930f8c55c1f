rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kikime_feed_failing{feed="clicks", instance="a"}', values: 0x9 1x10}
      - {series: 'kikime_feed_failing{feed="clicks", instance="b"}', values: 0x9 1x10}
      - {series: 'kikime_feed_failing{feed="conversions", instance="a"}', values: 0x20}
      - {series: 'kikime_events_total{type="clicks", outcome="unreadable"}', values: 0x9 1x30}
      - {series: 'kikime_ready{check="redis", instance="a"}', values: 1x4 0 1x15}
    alert_rule_test:
      - {alertname: KikimeFeedFailing, eval_time: 9m, exp_alerts: []}
      - alertname: KikimeFeedFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, feed: clicks}
            exp_annotations: {summary: The feed of clicks is silent or lagging while impressions flow.}
      - alertname: KikimeDeadLetters
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, type: clicks}
            exp_annotations: {summary: Some clicks could not be read.}
      - {alertname: KikimeDeadLetters, eval_time: 35m, exp_alerts: []}
      # A failure that passes within a minute wakes nobody.
      - {alertname: KikimeNotReady, eval_time: 6m, exp_alerts: []}
