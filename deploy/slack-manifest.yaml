# Paste this at https://api.slack.com/apps → Create New App → From a manifest. See docs/slack.md.
display_information:
  name: Kith
  description: Remembers what matters to you, and reminds you.
features:
  bot_user:
    display_name: Kith
    always_online: true
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /kith
      description: Ask Kith to remember, remind, forget and more
      usage_hint: help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history # messages in the channels that Kith is invited to
      - groups:history
      - im:history
      - mpim:history
      - channels:read # a channel's name and members
      - groups:read
      - im:read
      - mpim:read
      - chat:write
      - commands
      - im:write # open a private chat, for a private answer or a reminder
      - files:read
      - files:write
      - reactions:read
      - reactions:write # show that an answer is coming
      - users:read # names, time zones, and who is a guest or an admin
settings:
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      - reaction_added
      - reaction_removed
      # These tell Kith at once that a channel's readers have changed.
      - member_joined_channel
      - member_left_channel
      - team_join
      - user_change
      - channel_archive
      - channel_unarchive
      - channel_deleted
      - channel_left
      - channel_shared
      - channel_unshared
      - group_archive
      - group_unarchive
      - group_deleted
      - group_left
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
