# This workflow has been checked by actionlint, and has never run.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --target aarch64-unknown-linux-gnu && rustup default 1.95
      - run: infra/release
      - name: Check that the tag is the version that was built
        run: test -f "dist/pombo-stack-${GITHUB_REF_NAME#v}-x86_64.zip"
      - name: Make a draft, for a maintainer to publish
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
