version: 2
project_name: pyro
# GoReleaser wants its folder empty, so the hook writes beside it.
dist: dist/release

before:
  hooks:
    - packaging/prepare dist/generated

builds:
  - main: ./cmd/pyro
    no_main_check: true # a GoReleaser built with an older Go cannot parse generic methods
    env: [CGO_ENABLED=0]
    # packaging/prepare has the same lists.
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    wrap_in_directory: true
    files:
      - LICENSE
      - { src: dist/generated/THIRD_PARTY_LICENSES.txt, strip_parent: true }
      - { src: dist/generated/completions, dst: completions }
      - { src: packaging/systemd, dst: systemd }

nfpms:
  - formats: [deb]
    maintainer: The Pyro authors
    homepage: https://github.com/pyro/pyro
    license: Apache-2.0
    section: database
    description: |-
      Store for things that happened at a place and a time
      Pyro finds rows by area and period. It runs as a command, a server or a cluster.
    dependencies:
      - systemd | systemd-standalone-sysusers
      - systemd | systemd-standalone-tmpfiles
    contents:
      - { src: LICENSE, dst: /usr/share/doc/pyro/copyright }
      - { src: dist/generated/THIRD_PARTY_LICENSES.txt, dst: /usr/share/doc/pyro/THIRD_PARTY_LICENSES.txt }
      - { src: dist/generated/completions/pyro.bash, dst: /usr/share/bash-completion/completions/pyro }
      - { src: dist/generated/completions/pyro.zsh, dst: /usr/share/zsh/vendor-completions/_pyro }
      - { src: dist/generated/completions/pyro.fish, dst: /usr/share/fish/vendor_completions.d/pyro.fish }
      - { src: packaging/systemd/pyro.service, dst: /usr/lib/systemd/system/pyro.service }
      - { src: packaging/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/pyro.conf }
      - { src: packaging/systemd/tmpfiles.conf, dst: /usr/lib/tmpfiles.d/pyro.conf }
      - { src: packaging/systemd/pyro.env, dst: /etc/pyro/pyro.env, type: config, file_info: { mode: 0600 } }
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm

changelog:
  disable: true

release:
  github: { owner: pyro, name: pyro }
  draft: true
