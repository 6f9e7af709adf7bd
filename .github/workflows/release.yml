name: Release

# A run by hand builds and tests everything. Only a tag publishes.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, name: linux-x86_64 }
          - { os: ubuntu-24.04-arm, name: linux-arm64 }
          - { os: macos-15-intel, name: macos-x86_64 }
          - { os: macos-15, name: macos-arm64 }
          - { os: windows-2025, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: mcp-tui-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup default 1.95.0
      - name: Get musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
      - run: cargo test --locked
      - run: PROFILE=dist scripts/package out
      - name: Try the wheel
        run: |
          pip install out/*.whl
          test "$(mcp-tui call add a=2 b=40 --demo)" = 42
      - name: Make the archive
        run: |
          mkdir "$NAME"
          cp README.md LICENSE-* target/package/mcp-tui* "$NAME"
          if [[ $RUNNER_OS == Windows ]]; then 7z a "out/$NAME.zip" "$NAME"; else tar czf "out/$NAME.tar.gz" "$NAME"; fi
      - name: Keep only one copy of the launcher
        if: matrix.name != 'linux-x86_64'
        run: rm out/mcp-tui-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: out

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [check, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Hold the tag to the version
        run: test -f "mcp-tui-${GITHUB_REF_NAME#v}.tgz"
      - run: sha256sum -- mcp* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" mcp* SHA256SUMS --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
