# A template for jobs that run smelt, which keeps its cache between pipelines. The job's image must have smelt.
#
#   models:
#     extends: .smelt
#     script: smelt compile models/*.onnx --output-dir out
#     artifacts: {paths: [out]}
.smelt:
  variables:
    # GitLab caches only what lies in the project's folder.
    SMELT_CACHE_DIR: $CI_PROJECT_DIR/.smelt-cache
    SMELT_CACHE_SIZE: 2G
  cache:
    key: smelt-$CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - smelt-$CI_JOB_NAME_SLUG-$CI_DEFAULT_BRANCH
    paths:
      - .smelt-cache/
    when: always
  before_script:
    # A runner makes its folders open to all.
    - mkdir -p "$SMELT_CACHE_DIR" && chmod -R go-rwx "$SMELT_CACHE_DIR"
  after_script:
    # The database is whole once the daemon has gone. A shared daemon is not ours to stop.
    - SMELT_SERVER= smelt stop
