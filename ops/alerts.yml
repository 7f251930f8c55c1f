# Prometheus alert rules. docs/runbook.md has an action for each. They expect kikime's targets under job="kikime";
# with several deployments, give each its own `deployment` label.
groups:
  - name: kikime
    rules:
      - alert: KikimeDown
        expr: up{job="kikime"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: KikimeNotReady
        expr: kikime_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} fails its {{ $labels.check }} check."}
      - alert: KikimeStalled
        expr: kikime_live == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} makes no progress."}
      - alert: KikimeLagging
        expr: max by (deployment, topic) (kikime_lag_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Messages on {{ $labels.topic }} wait over five minutes."}
      - alert: KikimeScoresStale
        expr: max by (deployment) (kikime_score_delay_seconds) > 60
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Changes wait over a minute to be published."}
      - alert: KikimeFeedFailing
        expr: max by (deployment, feed) (kikime_feed_failing) == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The feed of {{ $labels.feed }} is silent or lagging while impressions flow."}
      - alert: KikimeRedisFilling
        expr: max by (deployment) (kikime_redis_fullness) > 0.85
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Redis is over 85% full."}
      - alert: KikimeDeadLetters
        expr: sum by (deployment, type) (increase(kikime_events_total{outcome="unreadable"}[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Some {{ $labels.type }} could not be read."}
      - alert: KikimeClicksUnmatched
        expr: >-
          sum by (deployment) (rate(kikime_events_total{type="clicks", outcome=~"unmatched|late"}[1h]))
          > 0.2 * sum by (deployment) (rate(kikime_events_total{type="clicks", outcome="counted"}[1h]))
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "Many clicks are late or have no impression."}
      - alert: KikimeGapRecorded
        expr: max by (deployment) (delta(kikime_gaps[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Some events were skipped, and are missing from the counts."}
      - alert: KikimeModelOld
        expr: max by (deployment, model) (kikime_model_age_seconds) > 7 * 86400
        labels: {severity: ticket}
        annotations: {summary: "The model of {{ $labels.model }} has not changed for a week."}
      - alert: KikimeModelDamaged
        expr: max by (deployment, model) (delta(kikime_gate_results{outcome="damaged"}[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "A model of {{ $labels.model }} was damaged, and the one before it serves."}
      - alert: KikimeMiscalibrated
        expr: max by (deployment) (kikime_calibration) > 1.5 or min by (deployment) (kikime_calibration) < 0.67
        for: 6h
        labels: {severity: ticket}
        annotations: {summary: "Predictions at launch are far from the clicks that follow."}
      - alert: KikimeWarning
        expr: kikime_warning == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} warns about {{ $labels.check }}."}
